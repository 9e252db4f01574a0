"""One small, whole file of each kind, for tests to damage."""

SEEDS = {
    "betas": b"ID_REF\ts1\ts2\ncg00000029\t0.25\t0.5\ncg00000108\tNA\t0.75\n",
    "samples in rows": b"sample,cg00000029,cg00000108\ns1,0.25,\ns2,0.5,0.75\n",
    "signals": b"ID,s Unmethylated,s Methylated,s Detection Pval\ncg00000029,100,900,0\ncg00000108,5,6,0.3\n",
    "sesame": b"cg00000029\t0.25\ncg00000108\tNA\n",
    "maf": (
        b"Hugo_Symbol\tNCBI_Build\tChromosome\tStart_Position\tReference_Allele\tTumor_Seq_Allele2\tTumor_Sample_Barcode\t"
        b"t_ref_count\tt_alt_count\nA\tGRCh38\tchr1\t100\tT\tG\ts1\t3\t4\nB\tGRCh38\tchrX\t200\tGCA\tG\ts2\t0\t0\n"
    ),
    "vcf": (
        b"##reference=hg38\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tNORMAL\tTUMOR\n"
        b"1\t100\t.\tTAC\tT,GAC\t.\tPASS\t.\tGT:AD\t0/0:9,0,0\t0/2:5,0,5\nX\t200\t.\tG\tGA\t.\t.\t.\tGT\t0|0\t1|0\n"
    ),
    "series matrix": (
        b'!Series_title\t"x"\n!Sample_geo_accession\t"GSM1"\t"GSM2"\n!Sample_characteristics_ch1\t"age: 3"\t""\n'
        b'!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n"cg00000029"\t0.5\tnull\n!series_matrix_table_end\n'
    ),
    "manifest": b"[Assay],,\nIlmnID,CHR,MAPINFO\ncg00000029,1,100\nrs1,,\n[Controls],,\n1,a\n",
    "sheet": b"file,label,age,build\na.maf,BRCA,50,hg38\n",
}
