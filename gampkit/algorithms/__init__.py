"""Estimators at finite d. Nothing here sees the true signal."""
