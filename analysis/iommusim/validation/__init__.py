"""From suites of measurements to verdicts, tables and figures."""
