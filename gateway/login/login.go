// Package login asks an OpenID provider who someone is.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"claw/gateway/config"
	"claw/gateway/state"
)

// ErrProvider is wrapped when the provider cannot be asked, which is nobody's fault.
var ErrProvider = errors.New("the OpenID provider cannot be used")

// A Provider is safe for concurrent use.
type Provider struct {
	Settings config.OIDC
	// Callback is the URL that a browser comes back to.
	Callback string
	Secret   func(context.Context) (string, error)
	HTTP     func() (*http.Client, error)

	mu     sync.Mutex
	client *http.Client
	found  *oidc.Provider
}

// discover tries until it has once succeeded. Its context carries the HTTP client.
func (p *Provider) discover(ctx context.Context) (_ context.Context, _ *oidc.Provider, err error) {
	p.mu.Lock()
	client, found := p.client, p.found
	p.mu.Unlock()
	if found != nil {
		return oidc.ClientContext(ctx, client), found, nil
	}
	if client, err = p.HTTP(); err == nil {
		client.Timeout = 5 * time.Second
		ctx = oidc.ClientContext(ctx, client)
		found, err = oidc.NewProvider(ctx, p.Settings.Issuer)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w; check oidc.issuer", ErrProvider, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.client, p.found = client, found
	return ctx, found, nil
}

func (p *Provider) flow(found *oidc.Provider) oauth2.Config {
	scopes := p.Settings.Scopes
	if scopes == nil {
		scopes = []string{"email", "profile"}
	}
	return oauth2.Config{ClientID: p.Settings.ClientID, Endpoint: found.Endpoint(), RedirectURL: p.Callback, Scopes: append([]string{oidc.ScopeOpenID}, scopes...)}
}

// NewAttempt returns a secret that only the browser keeps. It is the PKCE verifier,
// and the state and nonce are derived from it, so any gateway can finish the log-in.
func NewAttempt() string { return oauth2.GenerateVerifier() }

// Begin returns where the browser must go.
func (p *Provider) Begin(ctx context.Context, attempt string) (string, error) {
	_, found, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	flow := p.flow(found)
	return flow.AuthCodeURL(state.Key("state", attempt), oidc.Nonce(state.Key("nonce", attempt)), oauth2.S256ChallengeOption(attempt)), nil
}

// Finish returns who has logged in, given what the browser has brought back.
func (p *Provider) Finish(ctx context.Context, attempt, returnedState, code string) (who state.Identity, err error) {
	if attempt == "" || returnedState != state.Key("state", attempt) {
		return who, errors.New("this log-in was begun in another browser, or too long ago; try again")
	}
	ctx, found, err := p.discover(ctx)
	if err != nil {
		return who, err
	}
	flow := p.flow(found)
	if flow.ClientSecret, err = p.Secret(ctx); err != nil {
		return who, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	tokens, err := flow.Exchange(ctx, code, oauth2.VerifierOption(attempt))
	if err != nil {
		return who, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	text, _ := tokens.Extra("id_token").(string)
	id, err := found.Verifier(&oidc.Config{ClientID: p.Settings.ClientID}).Verify(ctx, text)
	if err != nil || id.Nonce != state.Key("nonce", attempt) {
		return who, cmp.Or(err, errors.New("the provider's answer is for another log-in; try again"))
	}
	// Some providers give a person's groups and address only here.
	claims := map[string]any{}
	if info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens)); err == nil && info.Subject == id.Subject {
		_ = info.Claims(&claims) // it has been parsed
	}
	if err := id.Claims(&claims); err != nil {
		return who, err
	}
	return p.identify(claims)
}

// Bearer returns the holder of a token that the provider has signed. One that can
// act as an agent has no other role, since an agent may hold it.
func (p *Provider) Bearer(ctx context.Context, token string) (who state.Identity, err error) {
	ctx, found, err := p.discover(ctx)
	if err != nil {
		return who, err
	}
	verified, err := found.Verifier(&oidc.Config{ClientID: cmp.Or(p.Settings.Audience, p.Settings.ClientID)}).Verify(ctx, token)
	var claims map[string]any
	if err == nil {
		err = verified.Claims(&claims)
	}
	if err != nil {
		return who, err
	}
	if who, err = p.identify(claims); who.Has(state.RoleAgent) {
		who.Roles = []string{state.RoleAgent}
	}
	return who, err
}

func texts(claim any) (all []string) {
	items, isList := claim.([]any)
	if !isList {
		items = []any{claim}
	}
	for _, item := range items {
		if text, _ := item.(string); text != "" {
			all = append(all, text)
		}
	}
	return all
}

func (p *Provider) identify(claims map[string]any) (who state.Identity, err error) {
	userClaim := cmp.Or(p.Settings.UserClaim, "email")
	if userClaim == "email" && fmt.Sprint(claims["email_verified"]) == "false" {
		return who, errors.New("the provider has not verified your e-mail address; verify it there")
	}
	names := slices.Concat(texts(claims[userClaim]), texts(claims["sub"]), texts(claims["email"]), texts(claims["preferred_username"]))
	if len(names) == 0 {
		return who, errors.New("the token names nobody")
	}
	who = state.Identity{Name: names[0], User: names[0], Aliases: names[1:], Unnamed: texts(claims[userClaim]) == nil, Groups: texts(claims[cmp.Or(p.Settings.GroupsClaim, "groups")])}
	for role, groups := range p.Settings.Roles {
		if slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(who.Groups, group) }) {
			who.Roles = append(who.Roles, role)
		}
	}
	slices.Sort(who.Roles)
	return who, nil
}
