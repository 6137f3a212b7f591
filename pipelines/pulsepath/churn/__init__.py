"""Churn: who has left, how long people stay, and the chance that a present silence is for good."""
