"""Language models in AssemblyWorld and CHAIN: an MCP server and an Inspect task over one layer."""
