"""Every store of personal data, each with how to find, remove and export what it holds."""
