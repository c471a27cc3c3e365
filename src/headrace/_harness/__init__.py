"""Declaring benchmarks, planning their cases and running their trials."""
