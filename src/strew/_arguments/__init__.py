"""Reading what users pass: arrays, lists, columns, text and options. `roles` is the way in."""
