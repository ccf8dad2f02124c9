"""Checks a TFLite model against its conversion to TOSA."""
