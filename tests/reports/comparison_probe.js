// Runs after the comparison page's own script, and reports what a reader sees of it.
sendProbe(() => ({ ...health(), differing: texts("#differing tbody :is(th, td)") }));
