"""Loops of loads and stores over a list of any length, and an interpreter for them."""
