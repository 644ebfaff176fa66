//! Plans, states and diagnostics as text and as JSON.
