"""The extension modules. They are a folder down so that they find share/pmukit/ in the package."""
