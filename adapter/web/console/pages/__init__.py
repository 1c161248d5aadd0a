"""One module a page. `adapter.web.console` says how to add one."""
