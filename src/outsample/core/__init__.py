"""Errors, durations and the few types that every layer shares."""
