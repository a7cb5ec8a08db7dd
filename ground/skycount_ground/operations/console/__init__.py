"""Serves the console. Its sources are in ground/console, and `npm run build` there writes static/."""
