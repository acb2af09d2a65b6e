// Package e2e tests the two programs as processes, the way that they are deployed.
package e2e
