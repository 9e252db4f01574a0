"""The Genomic Data Commons: TCGA's 450K betas and masked MAFs."""
