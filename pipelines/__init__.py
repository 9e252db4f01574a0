"""pancan: retrain cancer classifiers whenever their public data changes."""

import os

# These libraries read their switches on import, so the defaults must be in place before any of them loads.
os.environ.setdefault("DVC_NO_ANALYTICS", "1")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("SCARF_ANALYTICS", "false")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
