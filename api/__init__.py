"""Every way in: command line, HTTP, portal, chat and MCP."""
