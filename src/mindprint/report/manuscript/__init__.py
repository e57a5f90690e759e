"""The text of a manuscript: methods, results, references and a reporting checklist."""
