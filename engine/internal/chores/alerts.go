package chores

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// AlertKind is what an alert is about.
type AlertKind string

// The kinds.
const (
	RunFailed      AlertKind = "run_failed"
	DeadlineAtRisk AlertKind = "deadline_at_risk"
	DeadlineMissed AlertKind = "deadline_missed"
)

// alertBody is what the webhook is sent.
type alertBody struct {
	// ID is the same on every delivery of one alert.
	ID    string    `json:"id"`
	Event AlertKind `json:"event"`
	At    time.Time `json:"at"`
	// Text is a line for people, under the name that chat services look for.
	Text string    `json:"text"`
	Run  job.Run   `json:"run"`
	ETA  time.Time `json:"eta,omitzero"`
}

// Alerts sends alerts to the config's webhook.
type Alerts struct {
	Host       Host
	delivering sync.Mutex
}

// Raise stores an alert in the transaction that records its cause, so that a
// crash can repeat its delivery but not lose it.
func (s *Alerts) Raise(tx interface{ PutAlert(store.Alert) }, now store.Time, kind AlertKind, row *store.Run, eta store.Time) {
	if s.Host.Config().Alerts.Webhook == "" {
		return
	}
	what := map[AlertKind]string{
		RunFailed: "failed", DeadlineAtRisk: "is predicted to miss its deadline", DeadlineMissed: "missed its deadline",
	}[kind]
	id, run := rand.Text(), row.Public()
	body, err := json.Marshal(alertBody{
		ID: id, Event: kind, At: now.Std(), Run: run, ETA: eta.Std(),
		Text: chatEscaper.Replace(fmt.Sprintf("Run %d of %s %s", run.ID, run.Workflow, what)),
	})
	if err != nil {
		s.Host.Log.Error("an alert could not be written", "run", run.ID, "error", err)
		return
	}
	tx.PutAlert(store.Alert{ID: id, NextAt: now, Body: body})
}

// chatEscaper keeps a workflow's name from being read as a chat service's markup.
var chatEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

const (
	alertTimeout = 10 * time.Second
	alertsAtOnce = 16
)

var alertRetry = job.RetryPolicy{Backoff: time.Second, MaxBackoff: 5 * time.Minute}

// Deliver sends the alerts that are due, until none is or one is refused.
func (s *Alerts) Deliver() {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	for hook := s.Host.Config().Alerts; hook.Webhook != "" && s.Host.Life.Err() == nil; {
		if due, err := s.Host.Reader.HasDueAlerts(s.Host.Life, s.Host.Now()); err != nil || !due {
			return // The commit loop reports a failing database.
		}
		alerts, err := s.claimAlerts()
		if err != nil {
			return
		}
		failures := make([]error, len(alerts))
		var sending sync.WaitGroup
		for i, a := range alerts {
			sending.Go(func() { failures[i] = post(s.Host.Life, hook, a) })
		}
		sending.Wait()
		if err := errors.Join(failures...); s.recordDeliveries(alerts, failures) != nil || err != nil {
			s.Host.Log.Warn("an alert was not delivered, and will be sent again", "error", cmp.Or(failures...))
			return
		}
	}
}

// claimAlerts puts alerts off for as long as sending them may take, which keeps
// other nodes from them and brings them back after a crash.
func (s *Alerts) claimAlerts() ([]store.Alert, error) {
	var alerts []store.Alert
	err := s.Host.Update(s.Host.Life, func(tx *store.Tx, now store.Time) error {
		alerts = tx.DueAlerts(now, alertsAtOnce)
		for i := range alerts {
			alerts[i].Attempts++
			alerts[i].NextAt = now.Add(alertTimeout + time.Second)
			tx.PutAlert(alerts[i])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return alerts, nil
}

func (s *Alerts) recordDeliveries(alerts []store.Alert, failures []error) error {
	return s.Host.Update(s.Host.Life, func(tx *store.Tx, now store.Time) error {
		for i, a := range alerts {
			if failures[i] == nil {
				tx.DeleteAlert(a.ID)
			} else {
				tx.PostponeAlert(a.ID, now.Add(work.Backoff(alertRetry, a.Attempts)))
			}
		}
		return nil
	})
}

// alertClient follows no redirect, which would turn the POST into a GET and take
// the headers to another host.
var alertClient = &http.Client{
	Timeout:       alertTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func post(ctx context.Context, hook config.Alerts, a store.Alert) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.Webhook, bytes.NewReader(a.Body))
	if err != nil {
		return errors.New("the webhook is not a valid URL")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", a.ID)
	for name, value := range hook.Headers {
		request.Header.Set(name, value)
	}
	response, err := alertClient.Do(request)
	if err != nil {
		// The URL often holds a secret, so the error goes on without it.
		if withURL, is := errors.AsType[*url.Error](err); is {
			err = withURL.Err
		}
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // Reading it lets the connection be used again.
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered with status %d", response.StatusCode)
	}
	return nil
}
