"""Rules: rewrites written in Python over symbolic parameters."""
