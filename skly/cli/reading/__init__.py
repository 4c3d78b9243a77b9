"""From a file as it was exported to a table of times, ids and numbers.

bytes -> ``cells`` -> ``layout`` -> ``timeline`` and ``roles`` -> ``table``
"""
