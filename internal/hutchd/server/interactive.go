package server

import "github.com/danielgtaylor/huma/v2"

// interactiveRoutes registers those for working in a machine by hand. Each passes a request on to the machine's agent,
// and stores nothing.
func (s *Server) interactiveRoutes(routes huma.API) {
	route(s, routes, "DELETE /v1/machines/{id}/files", "deleteFile", "Delete a file or a directory", s.deleteFile)
	route(s, routes, "PUT /v1/machines/{id}/directories", "makeDirectory", "Make a directory, unless it exists", s.makeDirectory)

	const process = "/v1/machines/{id}/processes/{process}"
	route(s, routes, "POST /v1/machines/{id}/processes", "runProcess", "Start an interactive process, and stream its output", s.runProcess, processStream(routes), lasting)
	route(s, routes, "GET "+process+"/events", "attachProcess", "Stream a process's further output", s.attachProcess, processStream(routes), lasting)
	route(s, routes, "POST "+process+"/stdin", "writeProcess", "Write to a process's input or terminal", s.writeProcess, takesBytes, lasting)
	route(s, routes, "PUT "+process+"/terminal", "resizeProcess", "Resize a process's terminal", s.resizeProcess)
	route(s, routes, "POST "+process+"/signal", "signalProcess", "Send a signal to a process's group", s.signalProcess)
}
