module github.com/hutch-sandbox/hutch

go 1.26.0
