"""pulsepath's DAGs, for the app whose config PULSEPATH_CONFIG names. docs/airflow.md lists the options."""

import os

from pulsepath.airflow.dags import add_dags

add_dags(os.environ.get("PULSEPATH_CONFIG", "pulsepath.toml"))
