"""Choosing and explaining: tuning, feature selection and importance."""
