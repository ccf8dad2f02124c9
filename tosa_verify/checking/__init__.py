"""Checks that a compiler kept a program's meaning: files are paired, functions cut up, and the parts proved."""
