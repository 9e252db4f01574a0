"""Metrics, the report, and the comparison with the champion."""
