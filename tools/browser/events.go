package browser

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

type targetInfo struct{ TargetID, Type, URL, Title string }

// event holds the fields of all the events that matter.
type event struct {
	SessionID, FrameID, RequestID, ResourceType, Type, Message, URL, DefaultPrompt string

	TargetInfo targetInfo
	Request    struct{ URL, Method string }
	Frame      struct{ ID, URL, UnreachableURL string }
}

// handle keeps track of tabs, and answers whatever would hold a page up.
func (s *session) handle(from, method string, data []byte) {
	e := new(event)
	_ = json.Unmarshal(data, e) // other events use some of these names for other types
	s.mu.Lock()
	defer s.mu.Unlock()
	switch method {
	case "Target.attachedToTarget":
		s.attach(from, e.SessionID, e.TargetInfo)
	case "Target.detachedFromTarget":
		s.detach(e.SessionID)
	case "Fetch.requestPaused":
		s.intercept(e)
	case "Fetch.authRequired":
		s.note(advice.Clip(e.Request.URL, maxText) + " asked for an HTTP password, and got none")
		s.conn.post("", "Fetch.continueWithAuth", params{"requestId": e.RequestID, "authChallengeResponse": params{"response": "CancelAuth"}})
	case "Browser.downloadWillBegin":
		s.refuseNavigation(s.tabByID(e.FrameID), refuseDownload(e.URL))
	case "Page.javascriptDialogOpening":
		s.answerDialog(from, e)
	case "Page.fileChooserOpened":
		s.note("the page asked for a file, and got none: uploads are refused")
	default:
		if t := s.tabOf(from); t != nil {
			s.follow(t, from, method, e)
		}
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

func refuseDownload(url string) error {
	return fail(codeDownload, "%s is a download, and downloads are refused; open a page instead", advice.Clip(url, maxText))
}

func (s *session) follow(t *tab, from, method string, e *event) {
	switch method {
	case "Page.frameStartedNavigating":
		// A pop-up without an opener begins to load before it heeds Page.enable, so the next event is not sent.
		if t.popUp && !t.shown && e.FrameID == t.id {
			t.loading[t.id] = true
		}
	case "Page.frameStartedLoading":
		t.loading[e.FrameID] = true
	case "Page.frameStoppedLoading", "Page.frameDetached":
		delete(t.loading, e.FrameID)
	case "Page.frameNavigated":
		if e.Frame.ID != t.id {
			break
		}
		maps.DeleteFunc(t.loading, func(frame string, _ bool) bool { return frame != t.id })
		if e.Frame.UnreachableURL != "" {
			s.refuseNavigation(t, s.unreachable(e.Frame.UnreachableURL, ""))
		}
		t.shown = t.shown || e.Frame.URL != "about:blank"
	case "Inspector.targetCrashed":
		s.conn.abandon(from)
		if from == t.target {
			s.refuseNavigation(nil, fail(codeNavigation, "the page crashed, and its tab was closed; navigate again"))
			s.closeTab(t)
		}
	}
}

// attach prepares a new frame, or a new tab, which waits until it is told to run.
func (s *session) attach(parent, target string, info targetInfo) {
	defer s.conn.post(target, "Runtime.runIfWaitingForDebugger", nil)
	s.conn.post(target, "Page.enable", nil)
	s.conn.post(target, "Page.setInterceptFileChooserDialog", params{"enabled": true})
	s.conn.post(target, "Target.setAutoAttach", autoAttach("iframe"))
	if info.Type != "page" {
		if t := s.tabOf(parent); t != nil {
			s.remotes[info.TargetID] = remote{t, target}
		}
		return
	}
	if len(s.tabs) >= maxTabs {
		s.note(fmt.Sprintf("a pop-up was closed: at most %d tabs are open", maxTabs))
		s.conn.post("", "Target.closeTarget", params{"targetId": info.TargetID})
		return
	}
	s.conn.post(target, "Emulation.setDeviceMetricsOverride", params{"width": viewWidth, "height": viewHeight, "deviceScaleFactor": 1, "mobile": false})
	s.conn.post(target, "Emulation.setFocusEmulationEnabled", params{"enabled": true})
	s.opening = false
	s.tabs = append(s.tabs, &tab{id: info.TargetID, target: target, loading: map[string]bool{}, popUp: len(s.tabs) > 0})
}

func (s *session) detach(target string) {
	s.conn.abandon(target)
	s.tabs = slices.DeleteFunc(s.tabs, func(t *tab) bool { return t.target == target })
	for id, r := range s.remotes {
		if r.target == target || r.tab.target == target {
			s.conn.abandon(r.target)
			delete(r.tab.loading, id)
			delete(s.remotes, id)
		}
	}
}

// closeTab closes a tab. The last one is replaced first, since Chromium would end with it.
func (s *session) closeTab(t *tab) {
	if s.tabs = slices.DeleteFunc(s.tabs, func(other *tab) bool { return other == t }); len(s.tabs) == 0 {
		s.opening = true
		s.conn.post("", "Target.createTarget", params{"url": "about:blank"})
	}
	s.conn.post("", "Target.closeTarget", params{"targetId": t.id})
}

// refuseNavigation fails the action in progress, and closes a pop-up that is left with nothing to show.
func (s *session) refuseNavigation(t *tab, err error) {
	if s.refusal == nil {
		s.refusal = err
	} else if s.refusal.Error() != err.Error() {
		s.note(err.Error())
	}
	if t != nil && t.popUp && !t.shown {
		s.closeTab(t)
	}
}

func (s *session) answerDialog(from string, e *event) {
	accept := s.acceptDialogs || e.Type == "alert" || e.Type == "beforeunload"
	switch {
	case e.Type == "beforeunload":
	case accept:
		s.note(fmt.Sprintf("%s dialog, accepted: %q", e.Type, advice.Clip(e.Message, maxText)))
	default:
		s.note(fmt.Sprintf("%s dialog, dismissed: %q; to accept it, repeat the action with acceptDialog: true", e.Type, advice.Clip(e.Message, maxText)))
	}
	s.conn.post(from, "Page.handleJavaScriptDialog", params{"accept": accept, "promptText": e.DefaultPrompt})
}

func (s *session) tabByID(id string) *tab {
	if i := slices.IndexFunc(s.tabs, func(t *tab) bool { return t.id == id }); i >= 0 {
		return s.tabs[i]
	}
	return nil
}

// tabOf gives the tab to which a protocol session belongs, or nil.
func (s *session) tabOf(target string) *tab {
	if i := slices.IndexFunc(s.tabs, func(t *tab) bool { return t.target == target }); i >= 0 {
		return s.tabs[i]
	}
	for _, r := range s.remotes {
		if r.target == target {
			return r.tab
		}
	}
	return nil
}
