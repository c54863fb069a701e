package e2b

func (h *Handler) routeFiles() {}
