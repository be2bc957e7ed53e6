"""Policies that act through the tools of AssemblyWorld and CHAIN."""
