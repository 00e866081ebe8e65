"""Events sent to users' own HTTP servers."""
