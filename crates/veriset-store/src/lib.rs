//! Dictionary stores on disk, static web hosts and S3, and their server.
