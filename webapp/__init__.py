"""The Django project. Each app may import `ml` and the apps before it in INSTALLED_APPS."""
