"""Runs both programs: it chooses their inputs, and judges whether a difference is a fault."""
