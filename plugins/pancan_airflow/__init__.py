"""Airflow's side of pancan: operators, links, notifications, the Models page and a local Airflow."""
