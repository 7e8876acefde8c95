"""Imports one version of a project in the sandbox, and describes the state that the imports leave.

WhoTests compares the descriptions of two versions to learn what an edit of import-time code changed.
"""
