module redstream

go 1.26.8
