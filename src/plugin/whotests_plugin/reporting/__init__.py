"""Turns what pytest collects and reports into messages for WhoTests."""
