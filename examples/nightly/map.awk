# Counts each HTTP status, by way of -reducer aggregate.
{ print "LongValueSum:" $9 "\t1" }
