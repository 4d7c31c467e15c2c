"""The statements that MLCommons requires, word for word, beside a result.

They are in its MLPerf Results Messaging Guidelines, in mlcommons/policies, as of July 2025.
"""

NOT_VERIFIED = "Result not verified by MLCommons Association."
UNVERIFIED_AMONG_VERIFIED = (
    "Unverified results have not been through an MLPerf® review and may use measurement "
    "methodologies and/or workload implementations that are inconsistent with the MLPerf "
    "specification for verified results."
)
TRADEMARK = (
    "The MLPerf name and logo are registered and unregistered trademarks of MLCommons Association "
    "in the United States and other countries. All rights reserved. Unauthorized use strictly "
    "prohibited. See www.mlcommons.org for more information."
)
