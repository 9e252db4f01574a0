"""The Gene Expression Omnibus: methylation series, the 450K manifest, and the search for new series."""
