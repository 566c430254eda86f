"""From bytes to the lines of a report: decoding, paste damage, log prefixes and line breaks."""
