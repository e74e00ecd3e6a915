"""Safe looks at live values. Nothing here runs the user's code, reads device memory or imports a framework."""
