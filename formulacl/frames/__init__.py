"""Dataframes in and out. Their libraries are optional, and are imported only when used."""
