"""Prefect flows: order, retries and schedules."""
