//go:build linux

package chaos

import (
	"io"
	"net/http"
	"strings"
	"time"
)

// acknowledgeEarly answers a signal at once, and passes it on later. By then its
// daemon may be dead.
func acknowledgeEarly(request *http.Request) (*http.Response, error) {
	if !strings.Contains(request.URL.Path, "/signals/") {
		return http.DefaultClient.Do(request)
	}
	time.AfterFunc(30*time.Millisecond, func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close() // Nobody is left to tell.
		}
	})
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

// forceCancels makes every cancel one that stops the clean-up jobs too.
func forceCancels(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/cancel") {
		const body = `{"force": true}`
		request.Body, request.ContentLength, request.GetBody = io.NopCloser(strings.NewReader(body)), int64(len(body)), nil
	}
	return http.DefaultClient.Do(request)
}
