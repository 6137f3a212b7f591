"""pulsepath on Airflow. Importing Airflow fixes its home folder, so this file imports nothing."""
