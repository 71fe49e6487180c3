"""The wires to models' servers, and choosing one."""
