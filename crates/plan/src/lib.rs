//! A plan as data, and its file format.
