"""HTTP, pages and MCP. They translate, and decide nothing."""
