"""AssemblyWorld: assemble rigid parts from rendered views by editing their poses."""

import assembly_suite  # noqa: F401 (registers the ids)
